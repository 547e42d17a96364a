module tenon/e2e

go 1.26.0

require tenon/sdk v0.0.0

require (
	github.com/rogpeppe/go-internal v1.16.0 // indirect
	github.com/santhosh-tekuri/jsonschema/v6 v6.0.3 // indirect
	golang.org/x/text v0.42.0 // indirect
)

replace tenon/sdk => ../sdk
