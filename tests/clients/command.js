// Runs one of a real agent's own commands, such as that which installs a plugin, with no way to the network.
//
//     node command.js AGENT WORD...

import { spawn } from "node:child_process";
import { once } from "node:events";

import { agents, offline, programs } from "./launch.js";
import { serve } from "./model.js";

const [name, ...words] = process.argv.slice(2);
const url = await serve(() => ({}));
const [program, ...first] = programs[name];
const command = spawn(program, [...first, ...words], { env: { ...offline(url), ...agents[name].env(url) }, stdio: "inherit" });
const [status] = await once(command, "exit");
process.exitCode = status ?? 1;
