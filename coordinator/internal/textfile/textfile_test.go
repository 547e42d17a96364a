package textfile

import (
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	for _, data := range []string{"é\n", "\xef\xbb\xbfé\n", "\xff\xfe\xe9\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		if got, err := Decode("a.sql", []byte(data)); got != "é\n" || err != nil {
			t.Errorf("%q gives %q, %v", data, got, err)
		}
	}
	for _, data := range []string{"ok\ncaf\xe9", "\xef\xbb\xbfok\ncaf\xe9"} {
		if _, err := Decode("a.sql", []byte(data)); err == nil || !strings.HasPrefix(err.Error(), "a.sql:2:4: ") {
			t.Errorf("%q gives %v", data, err)
		}
	}
}
