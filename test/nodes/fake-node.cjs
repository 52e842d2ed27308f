// Stands in for a node, inside the test's network. It prints its key, and then all that it is sent after a handshake.
const { createHash, X509Certificate } = require('node:crypto');
const { createServer } = require('node:https');
const { generate } = require('selfsigned');

const answers = JSON.parse(process.argv[2]);
const print = (value) => console.log(JSON.stringify(value));

generate([{ name: 'commonName', value: 'bugbuster' }], { keyType: 'ec', algorithm: 'sha256' }).then((pem) => {
  const spki = new X509Certificate(pem.cert).publicKey.export({ type: 'spki', format: 'der' });
  createServer({ key: pem.private, cert: pem.cert }, (request, response) => {
    for (const event of answers[request.url.split('/').at(-1)] ?? [])
      response.write(`data: ${JSON.stringify(event)}\n\n`);
    response.end();
  })
    .on('connection', () => print({ connected: true }))
    .on('secureConnection', (socket) => socket.on('data', (data) => print({ received: String(data) })))
    .listen(8765, () => print({ key: createHash('sha256').update(spki).digest('hex') }));
});
