package wire

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"slices"
	"strings"
)

const method = "SCRAMSHA256"

// Login is the two exchanges that open a session.
type Login struct {
	User, Password string
	Session        int64

	salt, serverChallenge, clientChallenge []byte
}

func refusal() *Error { return Errorf(10, "authentication failed") }

// Challenge answers an Authenticate request, which lists the user and then pairs
// of a method and its challenge.
func (l *Login) Challenge(request *Request) (Reply, error) {
	offered := readList(request.Parts[authentication].Data)
	at := slices.IndexFunc(offered, func(item []byte) bool { return string(item) == method })
	if at < 1 || at+1 == len(offered) {
		return Reply{}, refusal()
	}
	random := make([]byte, 64)
	_, _ = rand.Read(random) // It never fails.
	l.salt, l.serverChallenge, l.clientChallenge = random[:16], random[16:], offered[at+1]
	return Reply{Parts: []Part{authenticationPart(list(l.salt, l.serverChallenge))}}, nil
}

// Admit answers a Connect request, which lists the user, the method and a proof.
func (l *Login) Admit(request *Request) (Reply, error) {
	answer := readList(request.Parts[authentication].Data)
	if l.salt == nil || len(answer) != 3 || !strings.EqualFold(string(answer[0]), l.User) {
		return Reply{}, refusal()
	}
	key := sha256.Sum256(sign([]byte(l.Password), l.salt))
	stored := sha256.Sum256(key[:])
	proof := sign(stored[:], slices.Concat(l.salt, l.serverChallenge, l.clientChallenge))
	subtle.XORBytes(proof, proof, key[:])
	// The proof is a list of one, whose count SAP's two clients write in opposite byte orders.
	if len(answer[2]) < 2 || !hmac.Equal(answer[2][2:], appendSized(nil, proof)) {
		return Reply{}, refusal()
	}
	const connectionID, dataFormat, fullVersion, version, text = 1, 23, 44, "4.00.000.00.0", 29
	options := order.AppendUint32([]byte{connectionID, byte(Integer)}, uint32(l.Session))
	options = order.AppendUint32(append(options, dataFormat, byte(Integer)), 8)
	options = append(order.AppendUint16(append(options, fullVersion, text), uint16(len(version))), version...)
	return Reply{Parts: []Part{authenticationPart(nil), {Kind: connectOptions, Count: 3, Data: options}}}, nil
}

func sign(key, message []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(message)
	return mac.Sum(nil)
}

func authenticationPart(data []byte) Part {
	return Part{Kind: authentication, Count: 1, Data: list([]byte(method), data)}
}

func list(items ...[]byte) []byte {
	data := order.AppendUint16(nil, uint16(len(items)))
	for _, item := range items {
		data = appendSized(data, item)
	}
	return data
}

// readList gives nothing for a malformed list.
func readList(data []byte) [][]byte {
	r := &reader{data: data}
	var items [][]byte
	for range r.uint16() {
		if items = append(items, r.sized()); r.err != nil {
			return nil
		}
	}
	return items
}
