module tenon/plugins/lake

go 1.26.0

require tenon/plugins/objectstore v0.0.0

require (
	github.com/gofrs/flock v0.13.0 // indirect
	golang.org/x/sync v0.23.0 // indirect
	golang.org/x/sys v0.48.0 // indirect
)

replace tenon/plugins/objectstore => ../objectstore
