package host

// GenerateKey calls pki.generate-key.
func GenerateKey(request []byte) (uint32, error) {
	pkiGenerateKey(text(request), result)
	return readHandle()
}

// SelfSign calls pki.self-sign.
func SelfSign(key uint32, request []byte) (uint32, error) {
	pkiSelfSign(key, text(request), result)
	return readHandle()
}

// Issue calls pki.issue.
func Issue(key, issuer, issuerKey uint32, request []byte) (uint32, error) {
	pkiIssue(key, issuer, issuerKey, text(request), result)
	return readHandle()
}

// IssueFor calls pki.issue-for.
func IssueFor(signingRequest, issuer, issuerKey uint32, request []byte) (uint32, error) {
	pkiIssueFor(signingRequest, issuer, issuerKey, text(request), result)
	return readHandle()
}

// Certificates calls pki.certificates.
func Certificates(value uint32) ([]byte, error) {
	pkiCertificates(value, result)
	return readBytes()
}

// SigningRequest calls pki.signing-request.
func SigningRequest(value uint32) ([]byte, error) {
	pkiSigningRequest(value, result)
	return readBytes()
}

// PublicKey calls pki.public-key.
func PublicKey(key uint32) ([]byte, error) {
	pkiPublicKey(key, result)
	return readBytes()
}
