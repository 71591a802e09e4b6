// Package deploy tests what deploy/ ships against the real programs.
package deploy
