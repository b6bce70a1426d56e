const UNKNOWN_ISSUER = /self.signed|unable to (get|verify).* certificate/i;

/** Adds a sentence, with no full stop, to a failure that comes from a certificate of an unknown issuer. */
export const withCertificateRemedy = (why: string): string =>
  UNKNOWN_ISSUER.test(why)
    ? `${why}. If you trust its issuer, set NODE_EXTRA_CA_CERTS to a PEM file with that certificate`
    : why;
