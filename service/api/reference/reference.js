// Swagger UI, set to send only what the document's examples or the user give.

// In the examples, this stands for an id that cannot be known beforehand.
const LAST_UPLOAD = "LAST_UPLOAD";
let lastUpload = null;

function noteUpload(response) {
  if (response.status === 201 && /\/v1\/datasets(\?|$)/.test(response.url)) {
    lastUpload = response.body.id;
  }
  return response;
}

function nameUpload(request) {
  if (lastUpload && typeof request.body === "string") {
    const mention = new RegExp(`("dataset"\\s*:\\s*)"${LAST_UPLOAD}"`, "g");
    request.body = request.body.replace(mention, `$1"${lastUpload}"`);
  }
  return request;
}

function exampleOrBlank(schema) {
  // A type is one word, or a list of them.
  return schema.get("example") ?? (schema.get("type")?.includes("array") ? [] : "");
}

// Left to itself, it makes up a value for each field of a form, and sends the emptied ones too.
function onlyFilledFields({ React }) {
  return {
    components: { ParameterIncludeEmpty: () => null, ServersContainer: () => null },
    wrapComponents: {
      RequestBody: (Original) => (props) => {
        const type = props.contentType || props.requestBody.get("content").keySeq().first();
        const fn = { ...props.fn, getSampleSchema: exampleOrBlank };
        return React.createElement(Original, type === "multipart/form-data" ? { ...props, fn } : props);
      },
    },
  };
}

SwaggerUIBundle({
  url: new URL("openapi.json", location).href,
  dom_id: "#reference",
  deepLinking: true,
  defaultModelsExpandDepth: 0,
  // Or the page would send the document's address to a public validator.
  validatorUrl: null,
  plugins: [onlyFilledFields],
  requestInterceptor: nameUpload,
  responseInterceptor: noteUpload,
});
