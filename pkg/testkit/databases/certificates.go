package databases

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// Certificates are the paths of PEM files: an authority, and a pair that it
// signed for 127.0.0.1, good for a server and for a client.
type Certificates struct{ CA, Cert, Key string }

func writeCertificates(box *sandbox) (Certificates, error) {
	// One key serves both certificates, as neither protects anything.
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Certificates{}, err
	}
	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(0, 0, 7)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Tickrun test authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: user}, NotBefore: from, NotAfter: until,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	authorityDER, authorityErr := x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key)
	leafDER, leafErr := x509.CreateCertificate(rand.Reader, leaf, authority, key.Public(), key)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	write := func(name, kind string, der []byte) error {
		return box.write(name, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return Certificates{CA: box.path("ca.pem"), Cert: box.path("cert.pem"), Key: box.path("key.pem")},
		errors.Join(authorityErr, leafErr, keyErr, write("ca.pem", "CERTIFICATE", authorityDER),
			write("cert.pem", "CERTIFICATE", leafDER), write("key.pem", "PRIVATE KEY", keyDER))
}
