import { RenderError, renderer } from "oarlock";

type Config = { folder?: string };
/** What the controller in controller/ sends. Any JSON will do, if both agree on it. */
type Input = { hostname?: string; token?: string };

export default renderer<Config, Input>({
  describe({ folder = "/" }) {
    if (typeof folder !== "string" || !folder.startsWith("/")) throw new Error("folder must be an absolute path");
    return "shell";
  },

  render(input, config) {
    const hostname = quote(input.hostname, "/hostname");
    const token = quote(input.token, "/token");
    const folder = quote(config.folder ?? "/etc/machine", "");
    return `#!/bin/sh
set -eu
umask 077
hostname -- ${hostname}
mkdir -p -- ${folder}
printf %s ${token} > ${folder}/token
`;
  },
});

/** One shell word, whatever the text holds. `path` is its place in the input. */
function quote(value: unknown, path: string): string {
  if (typeof value !== "string" || value === "" || value.includes("\0")) {
    throw new RenderError(path, "expected some text, with no NUL");
  }
  return `'${value.replaceAll("'", "'\\''")}'`;
}
