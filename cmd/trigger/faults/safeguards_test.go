package faults

// coreMutants always run. Scenes catch them, so that no luck is needed.
var coreMutants = []mutant{
	{"claim guard", "pkg/store/claim.go",
		patches{"const claimable = isFree": "const claimable = anyStatus"},
		inScene{"duplicate ticks", noOverlap}},
	{"record guard", "pkg/store/record.go",
		// With no run to end the node would merely panic.
		patches{"if t.Holds(f.Claim.State.Number, f.Claim.State.Current.Lease)": "if t.State.Current != nil"},
		inScene{"cut off", noOverlap}},
	{"self-kill", "pkg/engine/lease.go",
		patches{"- r.Length/6)": "+ time.Hour)"},
		inScene{"cut off", noOverlap}},
}

var otherMutants = []mutant{}
