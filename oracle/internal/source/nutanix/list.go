package nutanix

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
)

const (
	// pageSize is the most that Prism Central allows.
	pageSize  = 100
	mostPages = 100
	// mostPasses bounds how often one read goes through a list that keeps changing.
	mostPasses = 4
)

// row is an entry of a list. Its ID is never used again for another.
type row interface{ id() string }

type page[Row row] struct {
	// Rows is left out of an empty list.
	Rows     []Row `json:"data"`
	Metadata struct {
		Total *int `json:"totalAvailableResults"`
	} `json:"metadata"`
}

// pass is one walk through the pages of a list.
type pass[Row row] struct {
	rows map[string]Row
	// total and firstPage are from the same reply, and so from one instant.
	total     int
	firstPage []Row
}

// list returns every row that existed at one instant, and maybe newer ones, in the order of their IDs.
//
// Pages are cut from a list that changes. If a row of page 1 is deleted and another is added at the end,
// the total stays the same, and one row slips from page 2 to page 1 unseen. So a pass must prove that it is complete.
// known has the IDs of rows that were seen earlier, with which a list that has not changed needs one pass.
func list[Row row](ctx context.Context, c *client, path string, known []string) ([]Row, error) {
	seenBefore := map[string]bool{}
	for _, id := range known {
		seenBefore[id] = true
	}
	for range mostPasses {
		found, err := walk[Row](ctx, c, path, url.Values{})
		if err != nil {
			return nil, err
		}
		if found.isComplete(seenBefore) {
			return found.sorted(), nil
		}
		for id := range found.rows {
			seenBefore[id] = true
		}
	}
	return nil, fmt.Errorf("the pages of %s did not add up to its total in %d tries: "+
		"this passes once fewer things change at a time, or else check Prism Central's health", path, mostPasses)
}

// isComplete counts the rows that surely existed as the first page was cut: its own, and those seen both before and after.
// If they reach that page's total, there was no other.
func (p pass[Row]) isComplete(seenBefore map[string]bool) bool {
	proven := map[string]bool{}
	for _, first := range p.firstPage {
		proven[first.id()] = true
	}
	for id := range p.rows {
		if seenBefore[id] {
			proven[id] = true
		}
	}
	return len(proven) >= p.total
}

func (p pass[Row]) sorted() (rows []Row) {
	for _, id := range slices.Sorted(maps.Keys(p.rows)) {
		rows = append(rows, p.rows[id])
	}
	return rows
}

// walk reads each page once.
func walk[Row row](ctx context.Context, c *client, path string, query url.Values) (pass[Row], error) {
	found := pass[Row]{rows: map[string]Row{}}
	query.Set("$limit", strconv.Itoa(pageSize))
	for number := 0; ; number++ {
		query.Set("$page", strconv.Itoa(number))
		reply, err := get[page[Row]](ctx, c, path, query)
		if err != nil {
			return found, err
		}
		if err := reply.check(path); err != nil {
			return found, err
		}
		total := *reply.Metadata.Total
		if number == 0 {
			found.total, found.firstPage = total, reply.Rows
		}
		for _, entry := range reply.Rows {
			found.rows[entry.id()] = entry
		}
		if (number+1)*pageSize >= total {
			return found, nil
		}
	}
}

func (p page[Row]) check(path string) error {
	switch total := p.Metadata.Total; {
	case total == nil || *total < 0:
		return oddReply(path, "it has no totalAvailableResults")
	case *total > mostPages*pageSize:
		return fmt.Errorf("%s has over %d entries: limit the login's role to the clusters that the provider builds on", path, mostPages*pageSize)
	case slices.ContainsFunc(p.Rows, func(entry Row) bool { return entry.id() == "" }):
		return oddReply(path, "an entry has no ID")
	}
	return nil
}

func oddReply(path, fault string) error {
	return fmt.Errorf("the reply to %s is not as expected (%s): check that the url is Prism Central's, and its version", path, fault)
}
