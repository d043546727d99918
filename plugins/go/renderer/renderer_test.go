package renderer

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

type config struct {
	Greeting string `json:"greeting"`
}

type input struct {
	Name  string                        `json:"name"`
	Files []map[string]struct{ N int8 } `json:"files"`
}

var greeter = Renderer[config, input]{
	Name:     "greeter",
	Version:  "1",
	Defaults: config{Greeting: "hello"},
	Describe: func(config) (string, error) { return "text", nil },
	Render: func(given input, settings config) ([]byte, error) {
		switch given.Name {
		case "wrapped":
			return nil, fmt.Errorf("outer: %w", Unsupported("/name", "no"))
		case "broken":
			return nil, errors.New("broken")
		}
		return []byte(settings.Greeting + " " + given.Name), nil
	},
}

func TestRender(t *testing.T) {
	cases := []struct{ config, input, expected string }{
		{`{}`, `{"name": "you", "later": 1}`, `hello you`},
		{`{"greeting": "bye"}`, `{"name": "you"}`, `bye you`},
		{`{}`, `{"name": "wrapped"}`, `{"code":"Unsupported","message":"no","path":"/name"}`},
		{`{}`, `{"name": "broken"}`, `{"code":"Internal","message":"broken"}`},
		{`{}`, `[]`, `{"code":"InvalidInput","message":"expected a value of the type renderer.input"}`},
		{`{}`, `{"name": {"a": 1}}`, `"path":"/name"}`},
		{`{}`, `{"other": [[]], "name": 1, "files": []}`, `"path":"/name"}`},
		{`{}`, `{"files": [{}, {"a/b": {"N": 999}}]}`, `int8","path":"/files/1/a~1b/N"}`},
	}
	for _, each := range cases {
		output, err := greeter.render([]byte(each.config), []byte(each.input))
		got := string(output)
		if err != nil {
			got = forHost(err).Error()
		}
		if !strings.HasSuffix(got, each.expected) {
			t.Errorf("%s gave %s", each.input, got)
		}
	}
}

func TestDescribeRefusesAnUnknownSetting(t *testing.T) {
	_, err := greeter.describe([]byte(`{"greting": "hi"}`))
	if err == nil || !strings.Contains(err.Error(), "greting") {
		t.Errorf("the error is %v", err)
	}
}
