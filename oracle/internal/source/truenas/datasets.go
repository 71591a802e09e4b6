package truenas

import (
	"path"
	"strconv"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// The two types of dataset.
const (
	typeFilesystem = "FILESYSTEM"
	typeVolume     = "VOLUME"
)

// datasetRow is a filesystem or a zvol, as pool.dataset.query writes it.
// It has no field for user properties, so a passphrase is never decoded.
type datasetRow struct {
	Name           string       `json:"id"`
	Type           string       `json:"type"`
	Encrypted      bool         `json:"encrypted"`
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

func (p property) bytes() (model.Bytes, bool) {
	n, err := strconv.ParseInt(p.Raw, 10, 64)
	if err != nil || n < 0 || n > maxFigure {
		return 0, false
	}
	return model.Bytes(n), true
}

// lineage returns a dataset's name and those of its ancestors, nearest first.
func lineage(name string) []string {
	names := []string{name}
	for end := strings.LastIndexByte(name, '/'); end > 0; end = strings.LastIndexByte(name[:end], '/') {
		names = append(names, name[:end])
	}
	return names
}

// addDatasets adds all that the catalogue knows, in the order of their names.
func (b *builder) addDatasets(known catalogue) {
	for _, name := range known.unreadable {
		b.warn("dataset %s has no readable name or type and is left out: check it with zfs list", quote(name))
	}
	for _, name := range known.names() {
		switch row := known.rows[name]; row.Type {
		case typeVolume:
			b.addZvol(row)
		case typeFilesystem:
			b.addFilesystem(row, known)
		}
	}
}

func (b *builder) addZvol(row *datasetRow) {
	size, ok := row.Size.bytes()
	if !ok {
		b.warn("the size of zvol %s is unreadable, so its growth is not counted: check it with zfs get volsize", quote(row.Name))
		return
	}
	block, blockOK := row.BlockSize.bytes()
	reserved, reservedOK := row.Refreservation.bytes()
	written, writtenOK := row.UsedByDataset.bytes()
	if !blockOK || !reservedOK || !writtenOK {
		b.warn("zvol %s has unreadable properties, so it may be charged too much: check it with zfs get all", quote(row.Name))
	}
	b.Zvols = append(b.Zvols, model.Zvol{Name: row.Name, Size: size, BlockSize: block, Reserved: reserved, Written: written})
}

func (b *builder) addFilesystem(row *datasetRow, known catalogue) {
	available, availableOK := row.Available.bytes()
	used, usedOK := row.Used.bytes()
	hasQuota := row.Quota.Raw != "0" && row.Quota.Raw != ""
	dataset := model.Dataset{Name: row.Name, Available: available, Used: used, HasQuota: hasQuota}
	parent := known.rows[path.Dir(row.Name)]
	switch {
	case row.Locked:
		dataset.Problem = "it is locked"
	case row.ReadOnly.Raw == "on":
		dataset.Problem = "it is read-only"
	case parent != nil && parent.Encrypted && !row.Encrypted:
		dataset.Problem = "it is unencrypted inside an encrypted dataset, and TrueNAS creates nothing below such a one"
	case !availableOK || !usedOK:
		dataset.Problem = "its space is unreadable"
	}
	b.Datasets = append(b.Datasets, dataset)
}
