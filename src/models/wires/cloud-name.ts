/** Ollama relays a model whose tag ends so to its own hosted service. */
export function isCloudName(model: string): boolean {
  return /:(?:.*-)?cloud$/i.test(model);
}
