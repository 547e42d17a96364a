module tenon/plugins/objectstore

go 1.26.0

require (
	github.com/gofrs/flock v0.13.0
	golang.org/x/sync v0.23.0
)

require golang.org/x/sys v0.48.0 // indirect
