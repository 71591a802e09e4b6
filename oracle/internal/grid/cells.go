package grid

import (
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Cells has an amount for each column of a grid. Methods change them in place.
type Cells []int64

// Take is an amount of one column.
type Take struct {
	Column int
	Amount int64
}

// Takes is what a machine takes. It lists no column twice.
type Takes []Take

// NewCells are all 0.
func (g *Grid) NewCells() Cells { return make(Cells, len(g.columns)) }

// Add adds count times the takes, and saturates.
func (c Cells) Add(takes Takes, count int) {
	for _, take := range takes {
		c[take.Column] = model.Sum(c[take.Column], model.Times(take.Amount, int64(count)))
	}
}

// Subtract takes count times the takes away. What is free may become negative.
func (c Cells) Subtract(takes Takes, count int) {
	for _, take := range takes {
		c[take.Column] = model.Less(c[take.Column], model.Times(take.Amount, int64(count)))
	}
}

// SubtractAll takes other cells away. They may be nil.
func (c Cells) SubtractAll(other Cells) {
	for column, amount := range other {
		c[column] = model.Less(c[column], amount)
	}
}

// AddAll adds other cells. They may be nil.
func (c Cells) AddAll(other Cells) {
	for column, amount := range other {
		c[column] += amount
	}
}

// Minus returns new cells, and leaves c as it is.
func (c Cells) Minus(other Cells) Cells {
	left := slices.Clone(c)
	left.SubtractAll(other)
	return left
}

// AddRoom adds the parts of a room that are the grid's columns. They may be negative.
func (g *Grid) AddRoom(cells Cells, room model.Room) {
	for _, part := range room {
		if column, isColumn := g.columnOf[part.Resource]; isColumn {
			cells[column] += part.Amount
		}
	}
}

// CellsOf picks the grid's columns from a room.
func (g *Grid) CellsOf(room model.Room) Cells {
	cells := g.NewCells()
	g.AddRoom(cells, room)
	return cells
}

// RoomOfCells has a part for each column.
func (g *Grid) RoomOfCells(cells Cells) model.Room {
	room := make(model.Room, len(cells))
	for column, amount := range cells {
		room[column] = model.Part{Resource: g.columns[column], Amount: amount}
	}
	return room
}

// RoomOf names the columns of some takes.
func (g *Grid) RoomOf(takes Takes) (room model.Room) {
	for _, take := range takes {
		room = append(room, model.Part{Resource: g.columns[take.Column], Amount: take.Amount})
	}
	return room
}

// Of is the amount of one column.
func (t Takes) Of(column int) int64 {
	for _, take := range t {
		if take.Column == column {
			return take.Amount
		}
	}
	return 0
}

// plus adds to a column. It may change t.
func (t Takes) plus(column int, amount int64) Takes {
	if i := slices.IndexFunc(t, func(take Take) bool { return take.Column == column }); i >= 0 {
		t[i].Amount = model.Sum(t[i].Amount, amount)
		return t
	}
	if amount <= 0 {
		return t
	}
	return append(t, Take{column, amount})
}

// union is the most that any of the spots takes of each column. So a shared storage counts once.
func (g *Grid) union(spots []Spot) (takes Takes) {
	most := g.NewCells()
	for _, spot := range spots {
		for _, take := range spot.Takes {
			most[take.Column] = max(most[take.Column], take.Amount)
		}
	}
	for column, amount := range most {
		if amount > 0 {
			takes = append(takes, Take{column, amount})
		}
	}
	return takes
}
