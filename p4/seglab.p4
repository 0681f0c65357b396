// Classifies traffic in the switch, and routes and queues each packet by the best class known so far.
//
// FPHTC's header tree (policy.p4) answers from the first packet on. Synecdoche's Key Segments (segments.p4) need
// a few packets, and recognise an application wherever it runs. What is particular to one architecture is in arch/.

#include <core.p4>
#include "sizes.p4"
#include "types.p4"

#ifdef __TARGET_TOFINO__
#include "arch/tna.p4"
#else
#include "arch/v1model.p4"
#endif

#include "parser.p4"
#include "arrival.p4"
#include "endpoints.p4"
#include "policy.p4"
#include "slot.p4"
#include "window.p4"
#include "segments.p4"
#include "vote.p4"
#include "service.p4"
#include "routing.p4"

control Lab(inout headers_t hdr, inout metadata_t meta, TARGET_PARAMETERS) {
    apply {
        // Where the packet came from and is going, and the switch's settings.
        Arrival.apply(hdr, meta, TARGET);

        // 1. Order the endpoints, so that both directions of a flow look alike.
        Endpoints.apply(hdr, meta);

        // Both of a flow's edge switches keep its state. The switches between them only route.
        if (meta.kind == Kind.FLOW && (meta.origin == Origin.HOST || meta.is_local == 1)) {
            // 2. The header tree gives a class at once.
            Policy.apply(hdr, meta);

            // 3. Claim the flow's slot and count the packet. A flow that loses keeps the policy's class.
            Slot.apply(hdr, meta);

            if (meta.count != NOT_OWNER) {
                if (POSITION(meta.count) != LAST_POSITION + 1) {
                    // 4. Shift the packet's length into the window.
                    Window.apply(meta);

                    // 5. Look the window up, and let the match vote.
                    Segments.apply(meta);
                }
                Vote.apply(meta);
            }

            // Final verdicts go to the controller, which pins them.
            Report.apply(hdr, meta, TARGET);
        }

        // 6. The switch where a packet enters picks its class of service. The others read the mark.
        Service.apply(hdr, meta);
        Routing.apply(hdr, meta, TARGET);
    }
}

#ifdef __TARGET_TOFINO__
#include "arch/tna_main.p4"
#else
#include "arch/v1model_main.p4"
#endif
