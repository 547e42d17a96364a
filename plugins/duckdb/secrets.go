package duckdb

import (
	"net/url"
	"slices"
	"strings"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

// isSecretName judges a setting, an option or a part of a connection string by its name.
func isSecretName(name string) bool {
	name = strings.ToLower(name)
	if slices.Contains([]string{"secret", "secret_directory", "allow_persistent_secrets", "allow_unredacted_secrets", "default_secret_storage"}, name) {
		return false
	}
	return slices.ContainsFunc([]string{"password", "passwd", "secret", "token", "key", "connection_string"},
		func(word string) bool { return strings.Contains(name, word) })
}

// secrets finds the texts in a profile that must appear in no output.
func (p *profile) secrets() []string {
	var found []string
	var collect func(values *pb.ValueMap, isSecret func(name string) bool)
	collect = func(values *pb.ValueMap, isSecret func(name string) bool) {
		for _, entry := range values.GetEntries() {
			if value := entry.GetValue(); value.GetMap() != nil {
				// A mapping inside a secret holds HTTP headers, under any names.
				collect(value.GetMap(), func(string) bool { return true })
			} else if isSecret(entry.GetKey()) && (value.GetText() != "" || value.GetInteger() != 0) {
				found = append(found, plainText(value))
			}
		}
	}
	collect(p.Settings, isSecretName)
	collect(p.ConfigOptions, isSecretName)
	for _, secret := range p.Secrets {
		collect(secret.Parameters, func(name string) bool { return name == "secret" || name == "extra_http_headers" || isSecretName(name) })
	}
	found = append(found, secretsInPath(p.Path)...)
	for _, attached := range p.Attach {
		collect(attached.Options, isSecretName)
		found = append(found, secretsInPath(attached.Path)...)
	}
	return found
}

// secretsInPath reads "host=x password=y", "name?token=y" and "scheme://user:y@host".
func secretsInPath(location string) []string {
	var found []string
	if _, address, isURL := strings.Cut(location, "://"); isURL {
		if at := strings.LastIndexByte(address, '@'); at >= 0 {
			if _, password, _ := strings.Cut(address[:at], ":"); password != "" {
				found = append(found, password)
				if decoded, err := url.PathUnescape(password); err == nil && decoded != password {
					found = append(found, decoded)
				}
			}
		}
	}
	const separators = " ?&;"
	for {
		before, value, more := strings.Cut(location, "=")
		if !more {
			return found
		}
		before, value = strings.TrimRight(before, " "), strings.TrimLeft(value, " ")
		ends := separators
		if strings.HasPrefix(value, "'") {
			value, ends = value[1:], "'"
		}
		end := strings.IndexAny(value+ends, ends)
		if end > 0 && isSecretName(before[strings.LastIndexAny(before, separators)+1:]) {
			found = append(found, value[:end])
		}
		location = value[end:]
	}
}

// masked gives a value with the secrets in its texts hidden.
func masked(value *pb.Value, secrets []string) *pb.Value {
	switch {
	case value.GetList() != nil:
		var items []*pb.Value
		for _, item := range value.GetList().GetItems() {
			items = append(items, masked(item, secrets))
		}
		return sdk.ValueOf(items)
	case value.GetMap() != nil:
		mapping := &pb.ValueMap{}
		for _, entry := range value.GetMap().GetEntries() {
			mapping.Entries = append(mapping.Entries, &pb.Entry{Key: entry.GetKey(), Value: masked(entry.GetValue(), secrets)})
		}
		return sdk.ValueOf(mapping)
	case value.GetText() != "":
		return sdk.ValueOf(maskedText(value.GetText(), secrets))
	}
	return value
}

func maskedText(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, "*****")
	}
	return text
}
