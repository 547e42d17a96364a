package events

import (
	"errors"
	"slices"
	"testing"
)

type recorder struct{ events []*Event }

func (r *recorder) Wants(level Level) bool { return level >= Info }
func (r *recorder) Write(event *Event)     { r.events = append(r.events, event) }

func TestSecretsAreMaskedInMessagesAndData(t *testing.T) {
	var log Log
	var seen recorder
	log.Release(&seen)
	log.Secrets.Add("otter")
	log.Secrets.Add("otter-marble")
	log.Emit(Event{Level: Info, Message: "otter-marble and otter", Data: Data{"inner": Data{"sql": "'otter'"}}})
	if got := seen.events[0]; got.Message != "***** and *****" || got.Data["inner"].(Data)["sql"] != "'*****'" {
		t.Errorf("got %+v", got)
	}
}

func TestWarnPolicy(t *testing.T) {
	plain, old := Kind{"NothingToDo", "Q035"}, Kind{"OldKey", "D001"}
	for _, c := range []struct {
		policy     WarnPolicy
		plain, old Level
	}{
		{WarnPolicy{}, Warn, Warn},
		{WarnPolicy{Error: []string{"all"}, Warn: []string{"Deprecations"}}, Error, Warn},
		{WarnPolicy{Error: []string{"Deprecations"}, Silence: []string{"NothingToDo"}}, None, Error},
		{WarnPolicy{Error: []string{"OldKey"}, Silence: []string{"Deprecations"}}, Warn, Error},
	} {
		var log Log
		log.SetWarnPolicy(c.policy)
		if got := []Level{log.Treatment(plain), log.Treatment(old)}; !slices.Equal(got, []Level{c.plain, c.old}) {
			t.Errorf("%+v gives %v", c.policy, got)
		}
		if err := log.Warn(Event{Kind: plain}); errors.Is(err, ErrWarning) != (c.plain == Error) {
			t.Errorf("%+v: Warn returned %v", c.policy, err)
		}
	}
}

func TestDeprecationIsShownOnceAndCounted(t *testing.T) {
	var log Log
	var seen recorder
	log.Hold()
	for range 3 {
		if err := log.Warn(Event{Kind: Kind{"OldKey", "D001"}, Message: "old"}); err != nil {
			t.Fatal(err)
		}
	}
	log.Release(&seen)
	if len(seen.events) != 1 || seen.events[0].Message != "[WARNING]: old" || log.Deprecations()["OldKey"] != 3 {
		t.Errorf("%d events, counts %v", len(seen.events), log.Deprecations())
	}
}

func TestAnEverydayWordIsMaskedOnlyInErrors(t *testing.T) {
	var log Log
	var seen recorder
	log.Release(&seen)
	log.Secrets.AddCredential("postgres")
	log.Notef(Info, `"postgres"."public"."orders"`)
	log.Notef(Error, "bad password postgres")
	if got := seen.events[0].Message + " " + seen.events[1].Data["msg"].(string); got != `"postgres"."public"."orders" bad password *****` {
		t.Errorf("got %s", got)
	}
}
