package fleet

import "github.com/headroom-oracle/headroom/internal/talosnode"

// These types have moved to talosnode.
type (
	// Template is talosnode.Template.
	Template = talosnode.Template
	// Size is talosnode.Size.
	Size = talosnode.Size
)

// These functions have moved to talosnode.
var (
	ParseTaint            = talosnode.ParseTaint
	CheckNodeLabel        = talosnode.CheckNodeLabel
	CheckExtendedResource = talosnode.CheckExtendedResource
	Price                 = talosnode.Price
)
