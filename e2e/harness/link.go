package harness

import (
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"tenon/e2e/standin"
)

// Link forwards one loopback port to another with the latency of a distant
// warehouse, and counts the replies that clients had to wait for.
type Link struct {
	Port int

	listener   net.Listener
	oneWay     time.Duration
	roundTrips atomic.Int64
}

// NewLink listens on a free port, and adds that much to each round trip to the other.
func NewLink(to int, roundTrip time.Duration) (*Link, error) {
	listener, err := net.Listen("tcp", standin.Host+":0")
	if err != nil {
		return nil, err
	}
	link := &Link{Port: listener.Addr().(*net.TCPAddr).Port, listener: listener, oneWay: roundTrip / 2}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go link.join(client, to)
		}
	}()
	return link, nil
}

// RoundTrips gives the count since the last call.
func (l *Link) RoundTrips() int64 { return l.roundTrips.Swap(0) }

// Close stops listening. Connections last until one of their ends closes.
func (l *Link) Close() error { return l.listener.Close() }

func (l *Link) join(client net.Conn, to int) {
	server, err := net.Dial("tcp", net.JoinHostPort(standin.Host, strconv.Itoa(to)))
	if err != nil {
		client.Close()
		return
	}
	var asked atomic.Bool
	go l.carry(client, server, func() { asked.Store(true) })
	l.carry(server, client, func() {
		if asked.Swap(false) {
			l.roundTrips.Add(1)
		}
	})
}

// carry keeps reading while earlier bytes are on their way, as a real link does.
func (l *Link) carry(from, to net.Conn, onRead func()) {
	type parcel struct {
		bytes []byte
		due   time.Time
	}
	underWay := make(chan parcel, 1024)
	defer close(underWay)
	go func() {
		defer to.Close()
		for p := range underWay {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.bytes) // The other direction's read finds a closed end.
		}
	}()
	buffer := make([]byte, 256<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		onRead()
		underWay <- parcel{append([]byte(nil), buffer[:n]...), time.Now().Add(l.oneWay)}
	}
}
