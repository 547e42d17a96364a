// Package hologres tests the Hologres adapter on its stand-in, or on a live server
// when DBT_HOLOGRES_HOST, _PORT, _USER, _PASSWORD, _DATABASE and _SCHEMA are set.
// Each test works in a schema of its own, which it removes.
package hologres
