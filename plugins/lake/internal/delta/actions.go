package delta

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// action is a line of a commit or a row of a checkpoint. Unknown ones are left empty.
type action struct {
	// CommitInfo may be any JSON at all.
	CommitInfo     json.RawMessage `json:"commitInfo,omitempty"`
	Protocol       *protocol       `json:"protocol,omitempty"`
	Metadata       *metadata       `json:"metaData,omitempty"`
	Add            *addAction      `json:"add,omitempty"`
	Remove         *removeAction   `json:"remove,omitempty"`
	Transaction    *transaction    `json:"txn,omitempty"`
	DomainMetadata *domainMetadata `json:"domainMetadata,omitempty"`
	Sidecar        *sidecar        `json:"sidecar,omitempty"`
}

type metadata struct {
	ID          string `json:"id"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	Format      struct {
		Provider string            `json:"provider"`
		Options  map[string]string `json:"options"`
	} `json:"format"`
	SchemaString     string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	CreatedTime      int64             `json:"createdTime,omitempty"`
	Configuration    map[string]string `json:"configuration"`
}

// fileAction is what an add and a remove share.
type fileAction struct {
	// Path is a URI, so it is percent-encoded.
	Path            string             `json:"path"`
	PartitionValues map[string]*string `json:"partitionValues"`
	Size            int64              `json:"size"`
	DataChange      bool               `json:"dataChange"`
	DeletionVector  *deletionVector    `json:"deletionVector,omitempty"`
}

type addAction struct {
	fileAction
	ModificationTime int64              `json:"modificationTime"`
	Stats            string             `json:"stats,omitempty"`
	Tags             map[string]*string `json:"tags,omitempty"`
	// StatsParsed is found only in checkpoints, and is moved into Stats.
	StatsParsed json.RawMessage `json:"stats_parsed,omitempty"`
}

type removeAction struct {
	fileAction
	DeletionTimestamp    int64 `json:"deletionTimestamp"`
	ExtendedFileMetadata bool  `json:"extendedFileMetadata"`
}

type transaction struct {
	AppID       string `json:"appId"`
	Version     int64  `json:"version"`
	LastUpdated *int64 `json:"lastUpdated,omitempty"`
}

type domainMetadata struct {
	Domain        string `json:"domain"`
	Configuration string `json:"configuration"`
	Removed       bool   `json:"removed"`
}

type sidecar struct {
	Path string `json:"path"`
}

// fileID is what a remove must share with an add to undo it.
type fileID struct{ path, vector string }

func (f *fileAction) id() fileID {
	id := fileID{path: f.Path}
	if decoded, err := url.PathUnescape(f.Path); err == nil {
		id.path = decoded
	}
	if vector := f.DeletionVector; vector != nil {
		if id.vector = vector.StorageType + vector.PathOrInline; vector.Offset != nil {
			id.vector += fmt.Sprint("@", *vector.Offset)
		}
	}
	return id
}

func (a *action) operation() string {
	var info struct{ Operation string }
	_ = json.Unmarshal(a.CommitInfo, &info) // What is not an object names no operation.
	return info.Operation
}

// parseActions reads a file of JSON lines.
func parseActions(name string, content []byte) ([]action, error) {
	var actions []action
	number := 0
	for line := range bytes.Lines(bytes.TrimPrefix(content, []byte("\ufeff"))) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		action, err := parseAction(line)
		if err != nil {
			return nil, fmt.Errorf("the log is corrupt: %s:%d: %w", name, number, err)
		}
		actions = append(actions, action)
	}
	if len(actions) == 0 {
		return nil, fmt.Errorf("the log is corrupt: %s is empty", name)
	}
	return actions, nil
}

func parseAction(text []byte) (a action, err error) {
	if err := json.Unmarshal(text, &a); err != nil {
		if wrong := (*json.UnmarshalTypeError)(nil); errors.As(err, &wrong) {
			return a, fmt.Errorf("%s cannot be a JSON %s", strings.TrimSpace("an action's "+strings.ReplaceAll(wrong.Field, "fileAction.", "")), wrong.Value)
		}
		return a, err
	}
	if a.Add != nil && a.Add.Path == "" || a.Remove != nil && a.Remove.Path == "" {
		return a, errors.New("a file has no path")
	}
	if a.Add != nil {
		if a.Add.Stats == "" && len(a.Add.StatsParsed) > len("null") {
			a.Add.Stats = string(a.Add.StatsParsed)
		}
		a.Add.StatsParsed = nil
	}
	return a, nil
}

func encodeActions(actions []action) []byte {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	for i := range actions {
		_ = encoder.Encode(&actions[i]) // Every field is of a type that encodes.
	}
	return content.Bytes()
}

// toJSON is for values whose types always encode.
func toJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func newUUID() string {
	id := make([]byte, 16)
	rand.Read(id)
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return formatUUID(id)
}

func formatUUID(id []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}
