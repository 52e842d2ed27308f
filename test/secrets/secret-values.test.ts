import { expect, test } from 'vitest';
import { Redactor } from '../../src/secrets/redactor.ts';
import { secretValuesIn } from '../../src/secrets/secret-values.ts';
import { read } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

const SECRET = ['madeup', 'Zq81', 'xkPw02'].join('');

function redacted(file, text) {
  const redactor = new Redactor();
  for (const value of secretValuesIn(file)) redactor.add(value);
  return redactor.redact(text);
}

test.each([
  ['export and quotes', `export API_KEY="${SECRET}" # mine\r\n`],
  ['CR alone', `PORT=1\rAPI_KEY=${SECRET}\rHOST=a\r`],
  ['backticks', `API_KEY=\`${SECRET}\``],
  ['curly quotes', `API_KEY=“${SECRET}”`],
  ['no-break spaces', `API_KEY\u00a0=\u00a0${SECRET}\u00a0`],
  ['a comment with no space before it', `API_KEY=${SECRET}#mine`],
  ['a semicolon', `export API_KEY=${SECRET}; export PORT=1`],
  ['two on a line', `export PORT=1 API_KEY=${SECRET} HOST=a`],
  ['a remark before it', `# old: API_KEY=${SECRET}`],
  ['an open quote above it', `DIR="C:\\app\\"\nAPI_KEY="${SECRET}"\n`],
  ['a connection string', `DB="Server=db;User Id=sa;Password=${SECRET};"`],
  ['a scheme', `AUTHORIZATION="Bearer ${SECRET}"`],
  ['a default', `API_KEY=\${API_KEY:-${SECRET}}`],
  ['JSON on one line', JSON.stringify({ installed: { port: 1, client_secret: SECRET, uris: [] } })],
  ['JSON in a value', `ACCOUNT='${JSON.stringify({ id: 1, token: SECRET })}'`],
])('a value is found in a file with %s', (_, file) => {
  expect(redacted(file, `(${SECRET})`)).toBe('([REDACTED])');
});

test.each([
  ['escapes', String.raw`PASSWORD="made\"up\$77x"`, 'made"up$77x'],
  ['percent signs', 'DB=postgres://me:made%40up77x@db/app', 'made@up77x'],
  ['a dollar sign in front', "PASSWORD='$madeUp77x'", '$madeUp77x'],
  ['a slash in front', 'SECRET=/madeUp77xQr5Tz/madeUp88xQr5Tz', '/madeUp77xQr5Tz/madeUp88xQr5Tz'],
])('a value with %s is hidden as a program would print it', (_, file, value) => {
  expect(redacted(file, `(${value})`)).toBe('([REDACTED])');
});

test('ordinary words, paths and variables are no secrets', () => {
  const file =
    '# The key: generate one, please\nKEY_FILE=/etc/ssl/private/app2.key\nTOKEN=$OTHER_TOKEN\n' +
    `PASSWORD=\${DB_PASSWORD:-changeme}\nSECRET_PHRASE=something rather long\n` +
    'AUTH=credentials,google\nIMAGE=quay.io/keycloak:24.0.1-alpine\n';
  const text = 'generate /etc/ssl/private/app2.key $OTHER_TOKEN changeme something credentials 24.0.1-alpine';
  expect(redacted(file, text)).toBe(text);
});

test('a secret in a file that Windows saved reaches no model', async () => {
  const world = await createWorld({
    files: { 'app.log': `key ${SECRET}\n` },
    untracked: { '.env': Buffer.from(`\ufeffexport API_KEY="${SECRET}"\r\n`, 'utf16le') },
  });
  const { outputs, requests } = await world.exec([read('app.log')]);
  expect(outputs[0]).toContain('key [REDACTED]');
  expect(JSON.stringify(requests)).not.toContain(SECRET);
});
