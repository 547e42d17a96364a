// Package lake tests the lake adapter on the local catalog.
package lake
