package databricks

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"tenon/sdk"
	"tenon/sdk/catalog"
)

// renewalMargin is how long credentials must still last to be given out again.
const renewalMargin = 10 * time.Minute

// newURL is where a Delta table goes that is not registered yet.
func (c *Catalog) newURL(ctx context.Context, table catalog.Table) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.root == "" {
		var info struct {
			Root string `json:"storage_root"`
		}
		path, _ := c.pathOf("catalogs")
		if err := c.call(ctx, http.MethodGet, path, nil, &info); err != nil {
			return "", err
		}
		if c.root = strings.TrimRight(info.Root, "/"); c.root == "" {
			return "", sdk.ConfigErrorf("catalog_name", "the catalog %s has no storage location for new Delta tables", c.config.CatalogName).
				WithHint("give it a managed location, or set table_format to iceberg")
		}
	}
	return c.root + "/" + table.Path(), nil
}

func (c *Catalog) newLocation(ctx context.Context, table catalog.Table, access catalog.Access) (catalog.Location, error) {
	address, err := c.newURL(ctx, table)
	if err != nil {
		return catalog.Location{}, err
	}
	operation := map[catalog.Access]string{catalog.ToRead: "PATH_READ", catalog.ToChange: "PATH_READ_WRITE", catalog.ToOverwrite: "PATH_CREATE_TABLE"}[access]
	return c.vend(ctx, address, "temporary-path-credentials", object{"url": address, "operation": operation})
}

func (c *Catalog) tableLocation(ctx context.Context, info *tableInfo, access catalog.Access) (catalog.Location, error) {
	operation := "READ_WRITE"
	if access == catalog.ToRead {
		operation = "READ"
	}
	return c.vend(ctx, info.Location, "temporary-table-credentials", object{"table_id": info.ID, "operation": operation})
}

type awsCredentials struct {
	KeyID  string `json:"access_key_id"`
	Secret string `json:"secret_access_key"`
	Token  string `json:"session_token"`
}

type credentials struct {
	Expires int64           `json:"expiration_time"`
	AWS     *awsCredentials `json:"aws_temp_credentials"`
	SAS     *struct {
		Token string `json:"sas_token"`
	} `json:"azure_user_delegation_sas"`
	Entra *struct {
		Token string `json:"aad_token"`
	} `json:"azure_aad"`
}

func (v *credentials) options() map[string]string {
	switch {
	case v.AWS != nil:
		return map[string]string{"aws_access_key_id": v.AWS.KeyID, "aws_secret_access_key": v.AWS.Secret, "aws_session_token": v.AWS.Token}
	case v.SAS != nil:
		return map[string]string{"sas_token": v.SAS.Token}
	case v.Entra != nil:
		return map[string]string{"bearer_token": v.Entra.Token}
	}
	return nil
}

// vend gives a Delta table's location, with temporary credentials for it.
func (c *Catalog) vend(ctx context.Context, address, endpoint string, request object) (catalog.Location, error) {
	if strings.HasPrefix(address, "file:") {
		file, err := url.Parse(address)
		if err != nil {
			return catalog.Location{}, err
		}
		return catalog.Location{URI: file.Path, Inherit: true}, nil
	}
	key := fmt.Sprint(address, request)
	if known, ok := c.vended.Load(key); ok && time.Until(known.(catalog.Location).Expires) > renewalMargin {
		return known.(catalog.Location), nil
	}
	var vended credentials
	// Databricks serves this under 2.0, and the open-source server under 2.1.
	err := c.call(ctx, http.MethodPost, "/api/2.0/unity-catalog/"+endpoint, request, &vended)
	if isNotFound(err) {
		err = c.call(ctx, http.MethodPost, unityAPI+"/"+endpoint, request, &vended)
	}
	if err != nil {
		return catalog.Location{}, err
	}
	location := catalog.Location{
		URI: address, Options: vended.options(), Inherit: true,
		Expires: time.UnixMilli(cmp.Or(vended.Expires, time.Now().Add(2*renewalMargin).UnixMilli())),
	}
	if location.Options == nil {
		return catalog.Location{}, sdk.Unsupportedf("Unity Catalog gave no S3 or Azure credentials for %s; other storage is not supported", address)
	}
	maps.Copy(location.Options, c.config.StorageOptions)
	c.vended.Store(key, location)
	return location, nil
}
