package truenas

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

const (
	codeInvalidParams = -32602
	// namesPerCall keeps a request under TrueNAS's 65,536 characters, even if each name is as long as ZFS allows.
	namesPerCall = 240
)

// openableName matches what ZFS takes as the name of a filesystem or zvol. Any other would fail a whole call.
var openableName = regexp.MustCompile(`^[A-Za-z][\w.: -]*(/[\w.: -]+)*$`)

func canOpen(name string) bool {
	const longestName = 255
	return len(name) <= longestName && openableName.MatchString(name)
}

// datasetProperties leaves out user properties: the provider keeps passphrases in them.
func datasetProperties() []string {
	return []string{
		"available", "used", "quota", "readonly",
		"volsize", "volblocksize", "refreservation", "usedbydataset",
		// Rows say whether they are locked only when these are asked for.
		"encryption", "encryptionroot", "keyformat", "keystatus", "mountpoint",
	}
}

type datasetOptions struct {
	Extra datasetExtra `json:"extra"`
}

type datasetExtra struct {
	// Flat stays off: it would list every dataset at the top, with its descendants again below it.
	Flat           bool     `json:"flat"`
	Children       bool     `json:"retrieve_children"`
	UserProperties bool     `json:"retrieve_user_props"`
	Properties     []string `json:"properties"`
}

// walkDatasets makes the host go through all its datasets. It returns each pool's root, with the rest nested in it.
func walkDatasets(c *conn) ([]datasetRow, error) {
	options := datasetOptions{datasetExtra{Children: true, Properties: datasetProperties()}}
	return askList[datasetRow](c, "pool.dataset.query", [][]string{}, options)
}

// opener reads datasets by name, which costs the host nothing for the others. From 25.10 on that takes
// zfs.resource.query, since pool.dataset.query then walks everything for any filter.
type opener struct {
	lacksResourceQuery bool
}

// open returns those of the named datasets that exist. The doubtful ones may well not.
func (o *opener) open(c *conn, known, doubtful []string) ([]datasetRow, error) {
	if !o.lacksResourceQuery {
		batches := slices.Collect(slices.Chunk(known, namesPerCall))
		// On 25.10 one missing dataset fails a whole call, so each doubtful one gets a call of its own.
		batches = slices.AppendSeq(batches, slices.Chunk(doubtful, 1))
		found, err := inBatches(c, batches, queryResources)
		if _, refused := errors.AsType[*callError](err); !refused || isLoggedOut(err) {
			return found, err
		}
		// The older call gives the same figures on every release, so no refusal of the newer one need spoil a read.
		o.lacksResourceQuery = isMethodNotFound(err)
	}
	batches := slices.Collect(slices.Chunk(slices.Concat(known, doubtful), namesPerCall))
	return inBatches(c, batches, queryByID)
}

func inBatches(c *conn, batches [][]string, query func(*conn, []string) ([]datasetRow, error)) ([]datasetRow, error) {
	var found []datasetRow
	for _, names := range batches {
		rows, err := query(c, names)
		if err != nil {
			return nil, err
		}
		found = append(found, rows...)
	}
	return found, nil
}

// queryByID opens only the named datasets on 25.04.
func queryByID(c *conn, names []string) ([]datasetRow, error) {
	options := datasetOptions{datasetExtra{Properties: datasetProperties()}}
	return askList[datasetRow](c, "pool.dataset.query", [][]any{{"id", "in", names}}, options)
}

type resourceQuery struct {
	Paths          []string `json:"paths"`
	Properties     []string `json:"properties"`
	Source         bool     `json:"get_source"`
	UserProperties bool     `json:"get_user_properties"`
}

// resourceRow is a filesystem or a zvol, as zfs.resource.query writes it.
type resourceRow struct {
	Name       string `json:"name"`
	Type       string `json:"type"`
	Properties map[string]struct {
		Raw string `json:"raw"`
	} `json:"properties"`
}

// queryResources finds a dataset that has gone unannounced by halving the list.
func queryResources(c *conn, names []string) ([]datasetRow, error) {
	resources, err := askList[resourceRow](c, "zfs.resource.query", resourceQuery{Paths: names, Properties: datasetProperties()})
	if isMissingDataset(err) {
		if len(names) == 1 {
			return nil, nil
		}
		half := len(names) / 2
		return inBatches(c, [][]string{names[:half], names[half:]}, queryResources)
	}
	found := make([]datasetRow, len(resources))
	for i, resource := range resources {
		found[i] = resource.asDataset()
	}
	return found, err
}

func isMissingDataset(err error) bool {
	refusal, ok := errors.AsType[*callError](err)
	return ok && refusal.Code == codeInvalidParams && strings.HasPrefix(refusal.Data.Reason, "[ENOENT]")
}

func (r resourceRow) asDataset() datasetRow {
	value := func(name string) property { return property{r.Properties[name].Raw} }
	// ZFS writes a limit that is not set as 0 or as "none".
	limit := func(name string) property {
		if value(name).Raw == "none" {
			return property{"0"}
		}
		return value(name)
	}
	encrypted := value("encryption").Raw != "off" && value("encryption").Raw != ""
	return datasetRow{
		Name:           r.Name,
		Type:           r.Type,
		Encrypted:      encrypted,
		Locked:         encrypted && value("keystatus").Raw != "available",
		ReadOnly:       value("readonly"),
		Available:      value("available"),
		Used:           value("used"),
		Quota:          limit("quota"),
		Size:           value("volsize"),
		BlockSize:      value("volblocksize"),
		Refreservation: limit("refreservation"),
		UsedByDataset:  value("usedbydataset"),
	}
}
