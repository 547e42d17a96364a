package azurestore

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"tenon/plugins/objectstore"
)

func TestWhereAContainerIs(t *testing.T) {
	for want, address := range map[string]objectstore.Address{
		"mine https://mine.blob.core.windows.net box":              {Host: "box"},
		"other https://other.blob.core.windows.net box":            {User: "box", Host: "other.dfs.core.windows.net"},
		"onelake https://onelake.blob.fabric.microsoft.com a room": {User: "a room", Host: "onelake.dfs.fabric.microsoft.com"},
	} {
		if account, endpoint, name, err := locate(address, objectstore.Settings{"account_name": "mine"}); err != nil || account+" "+endpoint+" "+name != want {
			t.Errorf("%v is at %s %s %s (%v)", address, account, endpoint, name, err)
		}
	}
	for _, account := range []string{"", "a.invalid/b"} {
		if _, _, _, err := locate(objectstore.Address{Host: "box"}, objectstore.Settings{"account_name": account}); err == nil {
			t.Errorf("the account %q was taken", account)
		}
	}
}

func TestTokensAreSentAndNeverShown(t *testing.T) {
	for _, c := range []struct{ option, value, want string }{
		{"azure_storage_sas_token", "?sv=1&sig=hidden%2B+", "hidden++"}, {"bearer_token", "hidden", "Bearer hidden"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/box/prefix/key" {
				w.WriteHeader(http.StatusForbidden)
			}
			fmt.Fprint(w, r.URL.Query().Get("sig"), r.Header.Get("Authorization"))
		}))
		store, err := objectstore.Open(t.Context(), "az://box/prefix", objectstore.Config{Options: map[string]string{
			"account_name": "dummy", "endpoint": server.URL, "allow_http": "true", "max_retries": "0", c.option: c.value,
		}}, Driver)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := store.Get(t.Context(), "key"); err != nil || string(got) != c.want {
			t.Errorf("sent %q (%v), want %q", got, err, c.want)
		}
		_, refused := store.Get(t.Context(), "other")
		server.Close()
		_, unreached := store.Get(t.Context(), "key")
		for _, err := range []error{refused, unreached} {
			if err == nil || strings.Contains(err.Error(), "hidden") {
				t.Errorf("got %v", err)
			}
		}
	}
}
