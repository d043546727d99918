package contract

import (
	"encoding/json"
	"testing"
)

func TestZeroValuesThatMatterAreSent(t *testing.T) {
	core := ""
	cases := map[string]any{
		`{"result":"done"}`:                Outcome{Result: OutcomeDone},
		`{"result":"requeue","afterMs":0}`: Outcome{Result: OutcomeRequeue},
		`{"group":""}`:                     DiscoveryQuery{Group: &core},
		`{"operation":"compare-and-swap","key":"a","modRevision":0,"value":""}`: EtcdRequest{
			Operation: EtcdRequestCompareAndSwap,
			Key:       "a",
		},
	}
	for expected, value := range cases {
		if encoded, err := json.Marshal(value); err != nil || string(encoded) != expected {
			t.Errorf("expected %s, got %s, %v", expected, encoded, err)
		}
	}
}
