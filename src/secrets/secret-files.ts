const SECRET_NAME =
  /^(?:\.env(?:\..*)?|.*\.(?:pem|key|p12|pfx)|id_(?:rsa|ed25519|ecdsa)|credentials\.json|service-account.*\.json|\.htpasswd|\.netrc)$/is;
const TEMPLATE_NAME = /^\.env\.(?:.*\.)?(?:example|sample|template)$/is;
const SECRET_FOLDER = /^\.(?:ssh|gnupg|aws)$/i;

export function isSecretFileName(name: string): boolean {
  return SECRET_NAME.test(name) && !TEMPLATE_NAME.test(name);
}

export function isSecretFolderName(name: string): boolean {
  return SECRET_FOLDER.test(name);
}

/** Whether a path names a secret file, a secret folder, or anything inside one. */
export function isSecretPath(path: string): boolean {
  const parts = path.split('/');
  return isSecretFileName(parts.at(-1) ?? '') || parts.some(isSecretFolderName);
}
