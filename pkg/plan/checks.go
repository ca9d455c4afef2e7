package plan

// The built-in checks. Each runs wherever it applies, whether a plan lists it or not.
const (
	CheckServerVersion      = "server-version"
	CheckDatabaseEngine     = "database-engine"
	CheckEngine             = "engine"
	CheckSchemaParity       = "schema-parity"
	CheckEmptySuccessor     = "empty-successor"
	CheckStorageParity      = "storage-parity"
	CheckFreeDisk           = "free-disk"
	CheckBridge             = "bridge"
	CheckConversions        = "conversions"
	CheckSplitVersions      = "split-versions"
	CheckDependents         = "dependents"
	CheckPrivileges         = "privileges"
	CheckCluster            = "cluster"
	CheckReplicationSettled = "replication-settled"
	CheckShardingKey        = "sharding-key"
)

// BuiltInChecks lists the names of the built-in checks.
var BuiltInChecks = []string{
	CheckServerVersion, CheckDatabaseEngine, CheckEngine, CheckSchemaParity, CheckEmptySuccessor,
	CheckStorageParity, CheckFreeDisk, CheckBridge, CheckConversions, CheckSplitVersions,
	CheckDependents, CheckPrivileges, CheckCluster, CheckReplicationSettled, CheckShardingKey,
}

// DefaultFreeDisk is the factor of free-disk where a plan gives none: room for the copy and for its merges.
const DefaultFreeDisk = 2.0

// FreeDisk is the step's factor for the free-disk check.
func (s Step) FreeDisk() float64 {
	for _, c := range s.Requires {
		if c.Name == CheckFreeDisk {
			return c.Factor
		}
	}
	return DefaultFreeDisk
}
