package store

// IsPostgres reports whether the database is PostgreSQL.
func (s *Store) IsPostgres() bool {
	_, is := s.dialect.(*postgresDialect)
	return is
}
