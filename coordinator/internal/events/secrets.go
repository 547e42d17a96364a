package events

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Mask stands where a secret stood.
const Mask = "*****"

// Secrets is the text that must reach no output. The zero value holds none, and
// it is safe for concurrent use.
//
// A secret that is an everyday word, such as the password "postgres", also stands
// in names and SQL by chance, where masking it would corrupt them and give it
// away. It is masked only in warnings and errors, which is where a warehouse or
// a driver can echo it.
type Secrets struct {
	mu     sync.Mutex
	values []string
	// every masks all the values, and distinct those that are no everyday word.
	every, distinct atomic.Pointer[strings.Replacer]
}

// isEveryday reports whether a secret is too plain to be told from other text.
func isEveryday(secret string) bool {
	const anyText, lowerCaseWord = 4, 10
	return len(secret) <= anyText || len(secret) <= lowerCaseWord && strings.Trim(secret, "abcdefghijklmnopqrstuvwxyz") == ""
}

// Add hides value from now on.
func (s *Secrets) Add(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if strings.TrimSpace(value) == "" || slices.Contains(s.values, value) {
		return
	}
	s.values = append(s.values, value)
	// The longest first, so that a secret which starts with another is hidden whole.
	slices.SortFunc(s.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	s.every.Store(masking(s.values))
	s.distinct.Store(masking(slices.DeleteFunc(slices.Clone(s.values), isEveryday)))
}

func masking(secrets []string) *strings.Replacer {
	if len(secrets) == 0 {
		return nil
	}
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, Mask)
	}
	return strings.NewReplacer(pairs...)
}

func apply(replacer *strings.Replacer, text string) string {
	if replacer == nil {
		return text
	}
	return replacer.Replace(text)
}

// Any reports whether Scrub has anything to mask.
func (s *Secrets) Any() bool { return s.distinct.Load() != nil }

// Scrub masks secrets in any text.
func (s *Secrets) Scrub(text string) string { return apply(s.distinct.Load(), text) }

// ScrubError masks secrets, everyday words too, in the text of an error.
func (s *Secrets) ScrubError(text string) string { return apply(s.every.Load(), text) }

func (s *Secrets) scrubEvent(event *Event) {
	prose := s.distinct.Load()
	if event.Level >= Warn {
		prose = s.every.Load()
	}
	if prose != nil {
		event.Message = prose.Replace(event.Message)
		s.scrubData(event.Data, prose)
	}
}

func (s *Secrets) scrubData(data Data, prose *strings.Replacer) {
	for key, value := range data {
		switch value := value.(type) {
		case string:
			if key == "msg" || key == "exc" {
				data[key] = prose.Replace(value)
			} else {
				data[key] = s.Scrub(value)
			}
		case Data:
			s.scrubData(value, prose)
		}
	}
}
