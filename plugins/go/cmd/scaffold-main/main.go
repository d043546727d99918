// Command scaffold-main writes a plugin's main file from that of a controller-runtime operator.
// `oarlock init` runs it. It only parses, so none of the project's code runs.
//
// Usage: scaffold-main PROJECT [PACKAGE]
//
// It prints JSON: the package that it read, the file's text, and notes on what it left out or had to
// assume. If it can write no file, it prints an error in their place.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
)

type report struct {
	Package string   `json:"package,omitempty"`
	Text    string   `json:"text,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	Error   string   `json:"error,omitempty"`
}

func main() {
	if len(os.Args) != 2 && len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: scaffold-main PROJECT [PACKAGE]")
		os.Exit(2)
	}
	chosen := ""
	if len(os.Args) == 3 {
		chosen = os.Args[2]
	}
	result, err := scaffold(os.DirFS(os.Args[1]), chosen)
	if err != nil {
		result = report{Error: err.Error()}
	}
	if err := json.NewEncoder(os.Stdout).Encode(result); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// scaffold reads the chosen package, or else the only one that makes a manager.
func scaffold(project fs.FS, chosen string) (report, error) {
	source, err := findPackage(project, chosen)
	if err != nil {
		return report{}, err
	}
	plan, err := newPlan(source)
	if err != nil {
		return report{}, err
	}
	text, notes, err := write(plan)
	return report{Package: source.folder, Text: text, Notes: notes}, err
}

func findPackage(project fs.FS, chosen string) (*source, error) {
	if chosen != "" {
		folder := path.Clean(chosen)
		if strings.HasSuffix(folder, ".go") {
			folder = path.Dir(folder)
		}
		return readPackage(project, folder)
	}

	folders := []string{"."}
	// A project need not have the folder.
	_ = fs.WalkDir(project, "cmd", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			folders = append(folders, name)
		}
		return nil
	})
	var found []*source
	var names []string
	for _, folder := range folders {
		source, err := readPackage(project, folder)
		if err != nil {
			return nil, err
		}
		if len(source.managerCalls()) > 0 {
			found = append(found, source)
			names = append(names, folder)
		}
	}
	switch len(found) {
	case 0:
		return nil, errors.New("no package at the module's root or under cmd/ calls controller-runtime's " +
			"NewManager: name the one that does with --main")
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("several packages make a manager: choose with --main among %s", strings.Join(names, ", "))
}
