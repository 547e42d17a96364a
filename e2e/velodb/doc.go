// Package velodb tests the VeloDB and Apache Doris adapter, on the stand-in or on
// the live server that DBT_VELODB_HOST, _PORT, _USERNAME and _PASSWORD name.
package velodb
