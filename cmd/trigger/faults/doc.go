// Package faults is the fault suite. Its tests put real trigger processes
// through seeded faults, and check the promises of docs/guarantees.md against
// marks that the tasks write themselves.
package faults
