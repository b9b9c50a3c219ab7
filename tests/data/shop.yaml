openapi: 3.0.3
info: {title: Shop, version: "1"}
servers:
  - url: /{version}
    variables: {version: {default: v1}}
security: [{key: []}]
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
    token: {type: apiKey, in: query, name: token}
  parameters:
    Id: {name: item-id, in: path, required: true, schema: {type: string}}
  schemas:
    Named:
      required: [name, id]
      properties:
        id: {type: integer, readOnly: true}
        name: {type: string}
    Item:
      allOf:
        - $ref: "#/components/schemas/Named"
        - properties:
            price: {type: [number, "null"]}
            parts: {type: array, items: {$ref: "#/components/schemas/Item"}}
            maker: {$ref: "other.yaml#/Maker"}
paths:
  /items:
    get:
      operationId: listItems
      summary: List the items. Much more could be said.
      tags: [Stock]
      security: [{token: []}]
      parameters:
        - {name: country, in: query, schema: {type: string, enum: [NO, SE]}}
        - {name: tag, in: query, schema: {type: array, items: {type: string}}}
        - {name: self, in: query, schema: {type: boolean}}
        - {name: X-Trace, in: header, schema: {type: string}}
        - {name: X-Key, in: header, required: true, schema: {type: string}}
    post:
      operationId: addItem
      requestBody:
        content:
          application/json: {schema: {$ref: "#/components/schemas/Item"}}
  /items/export:
    get: {operationId: exportItems}
  /items/{item-id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get: {tags: [Stock]}
    delete: {}
  /items/{item-id}/cost:
    post:
      operationId: setCost
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {properties: {item-id: {type: integer}, note: {type: string}}}
