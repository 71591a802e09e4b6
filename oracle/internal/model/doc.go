// Package model holds the oracle's plain values: amounts, shapes, views, reservations, refusals and answers.
//
// Views come from the sources, and answers go to callers. Nobody changes a value's slices or maps
// after handing it on, so copies may be kept and shared. No type here is a stored format.
package model
