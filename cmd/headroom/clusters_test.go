package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/api/restv1"
)

func TestTermsStandOnTheRowOfTheirHost(t *testing.T) {
	dev := restv1.Cluster{
		Name: "dev",
		Terms: restv1.Terms{
			Guarantee: map[string]int{"etl": 8, "small": 2, "typo": 1}, Limit: map[string]int{"small": 4}, Warm: map[string]int{"gpu": 1},
		},
		Hosts: []restv1.HostShare{{Host: "nas", Use: restv1.Amount{Memory: 16 << 30}}, {Host: "nas2"}},
	}
	assert.Equal(t, [][]string{
		{"dev", "", "0 B", "0 B", "1 typo", "", "", "false"},
		{"dev", "nas", "16 GiB", "0 B", "8 etl", "", "", "false"},
		{"dev", "nas2", "0 B", "0 B", "2 small", "4 small", "", "false"},
		{"dev", "nas3", "0 B", "0 B", "", "", "1 gpu", "false"},
	}, clusterRows(dev, map[string]string{"etl": "nas", "small": "nas2", "gpu": "nas3"}))
}
