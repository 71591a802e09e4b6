package pvesim

import (
	"slices"
	"strings"
)

// downloadSize is what an ISO from a URL takes. Nothing is really fetched.
const downloadSize = 100 * MiB

type iso struct {
	place
	name string
}

func (i iso) volumeID() string { return i.storage + ":iso/" + i.name }

// AddISO puts an image on a node's storage, or replaces the one with that name.
func (c *Cluster) AddISO(node, storage, name string, size int64) error {
	return c.change(func() *Error { return c.addISO(node, storage, name, size) })
}

func (c *Cluster) addISO(node, storage, name string, size int64) *Error {
	s, err := c.activeStorage(node, storage)
	if err != nil {
		return err
	}
	if !slices.Contains(s.Content, "iso") {
		return failure("storage '%s' is not configured for content-type 'iso'", storage)
	}
	c.isos[iso{s.placeOn(node), name}] = size
	return nil
}

func (c *Cluster) activeStorage(node, name string) (*Storage, *Error) {
	s := c.storage(name)
	if s == nil {
		return nil, failure("storage '%s' does not exist", name)
	}
	if err := s.checkActive(node); err != nil {
		return nil, failure("%s", err.Message)
	}
	return s, nil
}

func (c *Cluster) getStorageStatus(r *request) (any, *Error) {
	s, err := c.activeStorage(r.node.Name, r.PathValue("storage"))
	if err != nil {
		return nil, err
	}
	entry := storageRow(c.storageStatus(s, r.node.Name, c.loads()))
	delete(entry, "storage")
	delete(entry, "used_fraction")
	return entry, nil
}

// getContent lists a guest's disks only to a caller who may change them, so an auditor sees none.
func (c *Cluster) getContent(r *request) (any, *Error) {
	s, err := c.activeStorage(r.node.Name, r.PathValue("storage"))
	if err != nil {
		return nil, err
	}
	here := s.placeOn(r.node.Name)
	rows := []row{}
	for image, size := range c.isos {
		if image.place == here {
			rows = append(rows, row{"volid": image.volumeID(), "content": "iso", "format": "iso", "size": size})
		}
	}
	for _, g := range c.guests {
		for i, disk := range g.Disks {
			if disk.Storage == s.Name && s.placeOn(g.Node) == here && c.may(r, guestPath(g.ID), "VM.Config.Disk") {
				rows = append(rows, row{"volid": c.volumeID(g.Guest, i), "content": g.content(), "format": "raw", "size": disk.Size, "vmid": g.ID})
			}
		}
	}
	only := r.Form.Get("content")
	return slices.DeleteFunc(rows, func(entry row) bool { return only != "" && entry["content"] != only }), nil
}

func (c *Cluster) isoOf(r *request) (iso, *Error) {
	s, err := c.activeStorage(r.node.Name, r.PathValue("storage"))
	if err != nil {
		return iso{}, err
	}
	_, name, _ := strings.Cut(r.PathValue("volume"), "iso/")
	image := iso{s.placeOn(r.node.Name), name}
	if _, ok := c.isos[image]; !ok {
		return iso{}, failure("volume_size_info on '%s' failed", image.volumeID())
	}
	return image, nil
}

func (c *Cluster) getISO(r *request) (any, *Error) {
	image, err := c.isoOf(r)
	if err != nil {
		return nil, err
	}
	path := "/mnt/" + image.storage + "/template/iso/" + image.name
	return row{"path": path, "format": "raw", "size": c.isos[image], "used": c.isos[image]}, nil
}

func (c *Cluster) deleteISO(r *request) (any, *Error) {
	image, err := c.isoOf(r)
	delete(c.isos, image)
	return c.runTask(r, "imgdel", image.storage, err)
}

func (c *Cluster) downloadISO(r *request) (any, *Error) {
	name := r.Form.Get("filename")
	return c.runTask(r, "download", name, c.addISO(r.node.Name, r.PathValue("storage"), name, downloadSize))
}

func (c *Cluster) uploadISO(r *request) (any, *Error) {
	if r.upload == nil {
		return nil, badParam("filename", "property is missing and it is not optional")
	}
	return c.runTask(r, "imgcopy", "", c.addISO(r.node.Name, r.PathValue("storage"), r.upload.name, r.upload.size))
}
