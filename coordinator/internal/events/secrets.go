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
type Secrets struct {
	mu       sync.Mutex
	values   []string
	replacer atomic.Pointer[strings.Replacer]
}

// Add makes Scrub hide value.
func (s *Secrets) Add(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if strings.TrimSpace(value) == "" || slices.Contains(s.values, value) {
		return
	}
	s.values = append(s.values, value)
	// The longest first, so that a secret which starts with another is hidden whole.
	slices.SortFunc(s.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	pairs := make([]string, 0, 2*len(s.values))
	for _, secret := range s.values {
		pairs = append(pairs, secret, Mask)
	}
	s.replacer.Store(strings.NewReplacer(pairs...))
}

// Any reports whether there is a secret to mask.
func (s *Secrets) Any() bool { return s.replacer.Load() != nil }

// Scrub returns text with every secret masked.
func (s *Secrets) Scrub(text string) string {
	if replacer := s.replacer.Load(); replacer != nil {
		return replacer.Replace(text)
	}
	return text
}

func (s *Secrets) scrubEvent(event *Event) {
	if !s.Any() {
		return
	}
	event.Message = s.Scrub(event.Message)
	s.scrubData(event.Data)
}

func (s *Secrets) scrubData(data Data) {
	for key, value := range data {
		switch value := value.(type) {
		case string:
			data[key] = s.Scrub(value)
		case Data:
			s.scrubData(value)
		}
	}
}
