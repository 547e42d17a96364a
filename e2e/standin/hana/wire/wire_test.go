package wire

import (
	"bytes"
	"testing"
)

func TestTextIsCESU8(t *testing.T) {
	const text, encoded = "é🙂", "\xc3\xa9\xed\xa0\xbd\xed\xb9\x82"
	if got := encodeText(text); string(got) != encoded || DecodeText(got) != text {
		t.Errorf("got % x, which reads as %q", got, DecodeText(got))
	}
}

// No bytes may crash the server or log a client in.
func FuzzRequest(f *testing.F) {
	var message bytes.Buffer
	reply := Reply{Parts: []Part{{Kind: Parameters, Count: 1, Data: []byte{byte(NVarchar), 1, 'a', byte(Fixed8)}}, authenticationPart(nil)}}
	if err := reply.Write(&message, 1, &Request{}); err != nil {
		f.Fatal(err)
	}
	f.Add(message.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		request, err := ReadRequest(bytes.NewReader(data))
		if err != nil {
			return
		}
		_, _ = ReadParameters(request.Parts[Parameters], make([]Field, 2))
		login := &Login{User: "U", Password: "p"}
		_, _ = login.Challenge(request)
		if _, err := login.Admit(request); err == nil {
			t.Error("a client with no proof was admitted")
		}
	})
}
