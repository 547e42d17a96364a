package hologres

import (
	"cmp"
	"strconv"

	"tenon/plugins/pgfamily"
	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

// profile is a target's keys, as the vendor's adapter has them.
type profile struct {
	Host            string  `key:"host,required,prompt" help:"the instance's endpoint"`
	Port            int     `key:"port,prompt" default:"80" help:"the endpoint's port"`
	User            string  `key:"user,required,prompt" help:"an AccessKey ID, or an account such as BASIC$name; letter case counts"`
	Password        string  `key:"password,required,secret,prompt" alias:"pass" help:"that key's secret, or the account's password"`
	Database        string  `key:"database,required,prompt" alias:"dbname" help:"the database to connect to"`
	Schema          string  `key:"schema,prompt" default:"public" help:"the schema of models that name none"`
	ConnectTimeout  int     `key:"connect_timeout" default:"10" help:"seconds to wait for a connection, or 0 for no limit"`
	Role            *string `key:"role" help:"a role to switch to after logging in"`
	SearchPath      *string `key:"search_path" help:"the schema in which unqualified names are looked up"`
	SSLMode         string  `key:"sslmode" default:"disable" oneof:"disable,allow,prefer,require,verify-ca,verify-full" help:"whether to use TLS, and how far to check the server"`
	ApplicationName string  `key:"application_name" help:"the name shown in pg_stat_activity"`
	Retries         int     `key:"retries" default:"1" help:"how many more times to try to connect"`
}

func decodeProfile(values *pb.ValueMap) (*profile, error) {
	p := &profile{}
	err := sdk.DecodeProfile(values, p)
	p.Schema, p.ApplicationName = cmp.Or(p.Schema, "public"), cmp.Or(p.ApplicationName, "dbt_hologres_"+version)
	return p, pgfamily.CheckLimits(err, map[string]int{"port": p.Port, "connect_timeout": p.ConnectTimeout, "retries": p.Retries})
}

// settings gives libpq's settings. The empty ones keep the driver from its own process's home folder.
func (p *profile) settings() map[string]string {
	return map[string]string{
		"host": p.Host, "port": strconv.Itoa(p.Port), "user": p.User, "password": p.Password, "dbname": p.Database,
		"connect_timeout": strconv.Itoa(p.ConnectTimeout), "application_name": p.ApplicationName, "sslmode": p.SSLMode,
		"client_encoding": "UTF8", "passfile": "", "sslcert": "", "sslkey": "", "sslrootcert": "",
	}
}
