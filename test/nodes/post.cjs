// Makes requests to the box, inside the test's network, and prints the status of each.
const { once } = require('node:events');
const { request } = require('node:https');

Promise.all(
  JSON.parse(process.argv[2]).map(async ({ url, token, body, method = 'POST', headers }) => {
    const options = { method, rejectUnauthorized: false, agent: false };
    const outgoing = request(url, { ...options, headers: { authorization: `Bearer ${token}`, ...headers } });
    const [response] = await once(outgoing.end(body), 'response');
    return response.resume().statusCode;
  }),
).then((statuses) => console.log(JSON.stringify(statuses)));
