// Package wire is the server's half of HANA's SQL command network protocol.
//
// A client sends a [Request] and gets a [Reply]; both are made of [Part]s. A
// [Field] describes a column or parameter, and converts its values to and from
// the text that PostgreSQL uses. A [Login] checks a password.
package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// MessageType says what a request asks for.
type MessageType byte

// The message types that the stand-in answers.
const (
	ExecuteDirect  MessageType = 2
	Prepare        MessageType = 3
	Execute        MessageType = 13
	Authenticate   MessageType = 65
	Connect        MessageType = 66
	Commit         MessageType = 67
	Rollback       MessageType = 68
	CloseResultSet MessageType = 69
	DropStatement  MessageType = 70
	FetchNext      MessageType = 71
	Disconnect     MessageType = 77
)

// Kind says what a part holds.
type Kind byte

// The kinds of part.
const (
	Command           Kind = 3
	ResultSet         Kind = 5
	errorPart         Kind = 6
	StatementID       Kind = 10
	RowsAffected      Kind = 12
	ResultSetID       Kind = 13
	Parameters        Kind = 32
	authentication    Kind = 33
	connectOptions    Kind = 42
	FetchSize         Kind = 45
	parameterMetadata Kind = 47
	resultMetadata    Kind = 48
)

// Function tells a client what sort of statement ran.
type Function uint16

// The function codes.
const (
	DDL    Function = 1
	Insert Function = 2
	Update Function = 3
	Delete Function = 4
	Select Function = 5
	Call   Function = 8
	Fetch  Function = 10
)

// LastRows marks the part that ends and closes a result set.
const LastRows = 0x11

const (
	messageHeaderSize = 32
	segmentHeaderSize = 24
	partHeaderSize    = 16
	// maxMessageSize is far above a packet of bulk rows.
	maxMessageSize = 256 << 20
)

var order = binary.LittleEndian

// ErrMalformed means that a client's bytes break the protocol.
var ErrMalformed = errors.New("error while parsing protocol")

// Part is one piece of a message.
type Part struct {
	Kind       Kind
	Attributes byte
	// Count is the number of items, such as rows, in Data.
	Count int
	Data  []byte
}

// IDPart holds the number of a statement or result set.
func IDPart(kind Kind, id uint64) Part {
	return Part{Kind: kind, Count: 1, Data: order.AppendUint64(nil, id)}
}

// CountsPart holds the number of rows that each execution changed.
func CountsPart(counts ...int64) Part {
	part := Part{Kind: RowsAffected, Count: len(counts)}
	for _, count := range counts {
		part.Data = order.AppendUint32(part.Data, uint32(count))
	}
	return part
}

// Number reads a part that holds one integer.
func (p Part) Number() uint64 {
	var padded [8]byte
	copy(padded[:], p.Data)
	return order.Uint64(padded[:])
}

// Request is a client's message.
type Request struct {
	Type MessageType
	// Commit asks for a commit after the statement: it is the client's autocommit.
	Commit bool
	// Parts gives an empty part for a kind that is missing.
	Parts map[Kind]Part

	packet uint32
}

// Greet answers the bytes that open a connection.
func Greet(client io.ReadWriter) error {
	var greeting [14]byte
	if _, err := io.ReadFull(client, greeting[:]); err != nil {
		return err
	}
	if !bytes.HasPrefix(greeting[:], []byte{0xff, 0xff, 0xff, 0xff}) {
		return ErrMalformed
	}
	_, err := client.Write([]byte{4, 20, 0, 4, 1, 0, 0, 0})
	return err
}

// ReadRequest reads a message of one segment, which is all that clients send.
func ReadRequest(client io.Reader) (*Request, error) {
	var header [messageHeaderSize]byte
	if _, err := io.ReadFull(client, header[:]); err != nil {
		return nil, err
	}
	size := order.Uint32(header[12:])
	if size < segmentHeaderSize || size > maxMessageSize || order.Uint16(header[20:]) != 1 {
		return nil, ErrMalformed
	}
	var body bytes.Buffer
	if _, err := io.CopyN(&body, client, int64(size)); err != nil {
		return nil, err
	}
	r := &reader{data: body.Bytes()}
	segment := r.bytes(segmentHeaderSize)
	request := &Request{Type: MessageType(segment[13]), Commit: segment[14] != 0, Parts: map[Kind]Part{}, packet: order.Uint32(header[8:])}
	for range order.Uint16(segment[8:]) {
		head := r.bytes(partHeaderSize)
		part := Part{Kind: Kind(head[0]), Count: int(int16(order.Uint16(head[2:]))), Data: r.bytes(int(order.Uint32(head[8:])))}
		if part.Count < 0 {
			part.Count = int(order.Uint32(head[4:]))
		}
		r.bytes(min(padding(len(part.Data)), len(r.data)))
		request.Parts[part.Kind] = part
	}
	return request, r.err
}

func padding(size int) int { return -size & 7 }

// Reply is the answer to a request.
type Reply struct {
	Function Function
	Parts    []Part
}

// Write sends the reply as the answer to a request.
func (reply Reply) Write(client io.Writer, session int64, request *Request) error {
	message := make([]byte, messageHeaderSize+segmentHeaderSize)
	const replySegment, errorSegment = 2, 5
	kind := byte(replySegment)
	for _, part := range reply.Parts {
		if part.Kind == errorPart {
			kind = errorSegment
		}
		count, bigCount := part.Count, 0
		if count > 0x7fff {
			count, bigCount = -1, count
		}
		message = order.AppendUint16(append(message, byte(part.Kind), part.Attributes), uint16(count))
		for _, n := range []int{bigCount, len(part.Data), len(part.Data)} {
			message = order.AppendUint32(message, uint32(n))
		}
		message = append(append(message, part.Data...), make([]byte, padding(len(part.Data)))...)
	}
	segment := message[messageHeaderSize:]
	order.PutUint64(message, uint64(session))
	order.PutUint32(message[8:], request.packet)
	order.PutUint32(message[12:], uint32(len(segment)))
	order.PutUint32(message[16:], uint32(len(segment)))
	order.PutUint16(message[20:], 1)
	order.PutUint32(segment, uint32(len(segment)))
	order.PutUint16(segment[8:], uint16(len(reply.Parts)))
	order.PutUint16(segment[10:], 1)
	segment[12] = kind
	order.PutUint16(segment[14:], uint16(reply.Function))
	_, err := client.Write(message)
	return err
}

// Error is a refusal with one of HANA's codes.
type Error struct {
	Code int
	Text string
}

// Errorf makes an Error.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Text }

// Reply gives the error as an answer.
func (e *Error) Reply() Reply {
	text := encodeText(e.Text)
	var data []byte
	for _, n := range []int{e.Code, 0, len(text)} {
		data = order.AppendUint32(data, uint32(n))
	}
	// The level is "error", and a lone error has one byte after its text.
	data = append(append(append(data, "\x01HY000"...), text...), 0)
	return Reply{Parts: []Part{{Kind: errorPart, Count: 1, Data: data}}}
}

// reader takes bytes from a part. Past the end it sets err and gives zeros.
type reader struct {
	data []byte
	err  error
}

func (r *reader) bytes(n int) []byte {
	if n < 0 || n > len(r.data) {
		r.data, r.err = nil, ErrMalformed
		return make([]byte, segmentHeaderSize)
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) byte() byte     { return r.bytes(1)[0] }
func (r *reader) uint16() uint16 { return order.Uint16(r.bytes(2)) }
func (r *reader) uint32() uint32 { return order.Uint32(r.bytes(4)) }
func (r *reader) uint64() uint64 { return order.Uint64(r.bytes(8)) }

// The first byte of a sized value is its length, up to longestShort, or one of the others.
const (
	longestShort = 245
	sizeIn2Bytes = 246
	sizeIn4Bytes = 247
	nullSize     = 255
)

func (r *reader) sized() []byte {
	switch size := r.byte(); size {
	case sizeIn2Bytes:
		return r.bytes(int(r.uint16()))
	case sizeIn4Bytes:
		return r.bytes(int(r.uint32()))
	default:
		return r.bytes(int(size))
	}
}

func appendSized(data, value []byte) []byte {
	switch size := len(value); {
	case size <= longestShort:
		data = append(data, byte(size))
	case size <= 0x7fff:
		data = order.AppendUint16(append(data, sizeIn2Bytes), uint16(size))
	default:
		data = order.AppendUint32(append(data, sizeIn4Bytes), uint32(size))
	}
	return append(data, value...)
}
