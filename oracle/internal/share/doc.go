// Package share divides one host among clusters. It has two functions, and every count,
// debt, explanation and forecast goes through them:
//
//   - [Entitlements] says what each cluster is entitled to.
//   - [GiveWay] says which machines must go, so that some needs can be met.
//
// # A worked case
//
// A host has 144 GiB for guests. Only memory is shown here; vCPUs and pools work the same way.
//
//	cluster  guarantee          runs
//	batch    8 × 16 = 128 GiB   1 × 16 = 16 GiB
//	dev      1 × 12 =  12 GiB   5 × 12 = 60 GiB
//
// That leaves 68 GiB free. Entitlements sets each cluster's use against its guarantee:
//
//	cluster  Unused   Borrowed
//	batch    112 GiB  0
//	dev      0        48 GiB
//
// Unused room is kept for its cluster. So batch may take all 68 GiB, and dev may take none of it.
//
// Batch still lacks 112 - 68 = 44 GiB. That is a [Need], with batch as its creditor. GiveWay looks for the
// fewest machines that free 44 GiB, and takes no more from a cluster than it has borrowed. It finds
// dev's four newest machines, which are 48 GiB. They are dev's debt. Its fifth machine is its guarantee, and stays.
//
// # The same two functions under other terms
//
// If batch lends its guarantee and no pod of it waits, its Unused is 0, and dev owes nothing. Once it reports a demand
// for 5 machines, its Unused is 80 GiB. That is 12 GiB more than is free, so dev owes one machine.
//
// A limit, a short host and a higher priority each make one more [Cause] for GiveWay, with needs and debtors of its own.
// Package ledger builds the quotas, and package debt the causes.
package share
