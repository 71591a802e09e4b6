package truenas

import (
	"strconv"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

type datasetOptions struct {
	Extra datasetExtra `json:"extra"`
}

type datasetExtra struct {
	// Flat lists every dataset at the top, with its descendants again below it.
	Flat bool `json:"flat"`
	// UserProperties stays off: the provider keeps passphrases in them.
	UserProperties bool     `json:"retrieve_user_props"`
	Properties     []string `json:"properties"`
}

func zvolOptions() datasetOptions {
	return datasetOptions{datasetExtra{Flat: true, Properties: []string{"volsize", "volblocksize", "refreservation", "usedbydataset"}}}
}

func filesystemOptions() datasetOptions {
	return datasetOptions{datasetExtra{Properties: []string{
		"available", "used", "quota", "readonly",
		// Rows say whether they are locked only when these are asked for.
		"encryption", "encryptionroot", "keyformat", "keystatus", "mountpoint",
	}}}
}

// datasetRow has no field for user properties, so a passphrase is never decoded.
type datasetRow struct {
	Name           string       `json:"id"`
	Type           string       `json:"type"`
	Locked         bool         `json:"locked"`
	ReadOnly       property     `json:"readonly"`
	Available      property     `json:"available"`
	Used           property     `json:"used"`
	Quota          property     `json:"quota"`
	Size           property     `json:"volsize"`
	BlockSize      property     `json:"volblocksize"`
	Refreservation property     `json:"refreservation"`
	UsedByDataset  property     `json:"usedbydataset"`
	Children       []datasetRow `json:"children"`
}

type property struct {
	Raw string `json:"rawvalue"`
}

func (p property) bytes() (ledger.Bytes, bool) {
	n, err := strconv.ParseInt(p.Raw, 10, 64)
	if err != nil || n < 0 || n > maxFigure {
		return 0, false
	}
	return ledger.Bytes(n), true
}

// flatten returns each dataset of one type once, however the listing nests and repeats them.
func (b *builder) flatten(listing rows, kind string) []datasetRow {
	var found []datasetRow
	seen := map[string]bool{}
	var visit func(datasetRow)
	visit = func(row datasetRow) {
		switch {
		case row.Name == "" || row.Type == "":
			b.warn("dataset %s has no readable name or type and is left out: check it with zfs list", quote(row.Name))
		case row.Type == kind && !seen[row.Name]:
			seen[row.Name] = true
			found = append(found, row)
		}
		for _, child := range row.Children {
			visit(child)
		}
	}
	for _, text := range listing {
		row, _ := decodeRow[datasetRow](text) // a bad property shows when it is parsed
		visit(row)
	}
	return found
}

func (b *builder) addZvols(listing rows) {
	for _, row := range b.flatten(listing, "VOLUME") {
		size, ok := row.Size.bytes()
		if !ok {
			b.warn("the size of zvol %s is unreadable, so its growth is not counted: check it with zfs get volsize", quote(row.Name))
			continue
		}
		block, blockOK := row.BlockSize.bytes()
		reserved, reservedOK := row.Refreservation.bytes()
		written, writtenOK := row.UsedByDataset.bytes()
		if !blockOK || !reservedOK || !writtenOK {
			b.warn("zvol %s has unreadable properties, so it may be charged too much: check it with zfs get all", quote(row.Name))
		}
		b.Zvols = append(b.Zvols, ledger.Zvol{Name: row.Name, Size: size, BlockSize: block, Reserved: reserved, Written: written})
	}
}

func (b *builder) addFilesystems(listing rows) {
	for _, row := range b.flatten(listing, "FILESYSTEM") {
		available, availableOK := row.Available.bytes()
		used, usedOK := row.Used.bytes()
		dataset := ledger.Dataset{Name: row.Name, Available: available, Used: used, HasQuota: row.Quota.Raw != "0" && row.Quota.Raw != ""}
		switch {
		case row.Locked:
			dataset.Problem = "it is locked"
		case row.ReadOnly.Raw == "on":
			dataset.Problem = "it is read-only"
		case !availableOK || !usedOK:
			dataset.Problem = "its space is unreadable"
		}
		b.Datasets = append(b.Datasets, dataset)
	}
}
