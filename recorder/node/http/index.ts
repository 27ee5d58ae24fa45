// Requests that are served and sent.

import { install as client } from "./client";
import { install as express } from "./express";
import { install as fastify } from "./fastify";
import { install as fetch } from "./fetch";
import { install as messages } from "./messages";
import { install as next } from "./next";
import { install as server } from "./server";

export const integrations = [messages, server, express, fastify, next, client, fetch];
