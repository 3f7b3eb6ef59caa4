/* `stipple serve`: its options. The server itself is in cli/web/. */
#include "cli/web/serve.h"

#include "cli/output.h"

static enum exit_status run(const struct invocation *call)
{
#ifdef STIPPLE_HTTP_LIBRARY
    return serve(call);
#else
    (void)call;
    say("this stipple was built without libmicrohttpd, which serve needs");
    return EXIT_FAILED;
#endif
}

const struct command serve_command = {
    .name = "serve",
    .section = SECTION_ASK,
    .summary = "browse, search and label the catalogue in a web browser",
    .details = "Prints the address to open, and runs until Ctrl-C. Only your account gets in, or\n"
               "whoever has the token that is printed too. A token that you choose is asked of\n"
               "everyone, and is needed if --host lets other machines connect.",
    .example = "stipple serve\n"
               "STIPPLE_TOKEN=a-long-secret stipple serve --host 0.0.0.0 --read-only",
    .options =
        (const struct option_spec[]){
            {"port", 0, "N", "the port (default: 8470; 0 takes any free one)"},
            {"host", 0, "ADDRESS", "the IP address to listen on (default: 127.0.0.1)"},
            {"token", 0, "SECRET", "what all must show; $STIPPLE_TOKEN keeps it out of the process list"},
            {"read-only", 0, NULL, "refuse every change"},
            {0},
        },
    .run = run,
};
