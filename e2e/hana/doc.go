// Package hana tests the SAP HANA Cloud adapter on its stand-in, or on the live
// server that DBT_HANA_HOST, _PORT, _USER, _PASSWORD, _DATABASE and _SCHEMA name.
package hana
