package sdk

import (
	"context"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"tenon/sdk/adapterv1"
)

const (
	// ProtocolVersion is the major version of the adapter protocol that this SDK speaks.
	ProtocolVersion = 1
	// PluginName is the name to pass to go-plugin's Dispense.
	PluginName = "adapter"
	// MaxMessageBytes bounds one gRPC message in either direction. Rows travel in
	// far smaller batches, so only one huge statement or cell can come near it.
	MaxMessageBytes = 256 << 20
)

// Handshake is what a host and a plugin must agree on before they talk. The
// cookie is not security: it lets a plugin run by hand explain itself.
func Handshake() plugin.HandshakeConfig {
	return plugin.HandshakeConfig{
		ProtocolVersion:  ProtocolVersion,
		MagicCookieKey:   "TENON_PLUGIN",
		MagicCookieValue: "adapter",
	}
}

// ClientConfig is the go-plugin configuration of a host, which adds Cmd and
// Logger. Dispense(PluginName) then gives an adapterv1.AdapterServiceClient.
func ClientConfig() *plugin.ClientConfig {
	return &plugin.ClientConfig{
		HandshakeConfig:  Handshake(),
		Plugins:          Plugins(nil),
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithInitialWindowSize(windowBytes),
			grpc.WithInitialConnWindowSize(windowBytes),
		},
	}
}

// Plugins is the go-plugin set that serves the service. A host passes nil.
func Plugins(service adapterv1.AdapterServiceServer) plugin.PluginSet {
	return plugin.PluginSet{PluginName: &grpcPlugin{service: service}}
}

// windowBytes fixes gRPC's flow-control window. Left to adapt, it costs a ping
// for nearly every message.
const windowBytes = 4 << 20

// NewGRPCServer makes a server with the protocol's limits. It fits plugin.ServeConfig.GRPCServer.
func NewGRPCServer(options []grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options,
		grpc.MaxRecvMsgSize(MaxMessageBytes),
		grpc.InitialWindowSize(windowBytes),
		grpc.InitialConnWindowSize(windowBytes),
	)...)
}

type grpcPlugin struct {
	plugin.NetRPCUnsupportedPlugin
	service adapterv1.AdapterServiceServer
}

func (p *grpcPlugin) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	adapterv1.RegisterAdapterServiceServer(server, p.service)
	return nil
}

func (p *grpcPlugin) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return adapterv1.NewAdapterServiceClient(conn), nil
}
