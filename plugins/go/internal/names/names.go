// Package names makes the DNS labels by which the host knows controllers, timers and hooks.
package names

import (
	"regexp"
	"strconv"
	"strings"
)

// It leaves room for a number within a label's 63 characters.
const longestStem = 59

var unfit = regexp.MustCompile(`[^a-z0-9]+`)

// Labels has those that are taken.
type Labels map[string]bool

// Take gives a new label that is as much like the name as it can be.
func (taken Labels) Take(name string) string {
	stem := unfit.ReplaceAllString(strings.ToLower(name), "-")
	stem = strings.Trim(stem[:min(len(stem), longestStem)], "-")
	if stem == "" {
		stem = "unnamed"
	}
	label := stem
	for count := 2; taken[label]; count++ {
		label = stem + "-" + strconv.Itoa(count)
	}
	taken[label] = true
	return label
}
